"""A real nginx on loopback, with TLS, in front of the panel. It passes `Host` on as the manual does, or else not."""

import contextlib
import os
import shutil
import socket
import subprocess

import pytest

from tests.support.apx import wait_for

_CONFIG = """
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
    access_log off;
    client_body_temp_path body;
    proxy_temp_path proxy;
    fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi;
    scgi_temp_path scgi;
    server {
        listen 127.0.0.1:%d ssl;
        ssl_certificate cert.pem;
        ssl_certificate_key key.pem;
        location / {
            proxy_pass %s;
            proxy_set_header Host %s;
        }
    }
}
"""


@contextlib.contextmanager
def tls_proxy(folder, name, upstream, host_header="$host"):
    """Yield the proxy's address under this name, which the browser must resolve to loopback."""
    nginx = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
    if not nginx:
        pytest.skip("There is no nginx.")
    new_key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem"
    certify = f"openssl req -x509 {new_key} -out cert.pem -subj /CN={name}"
    subprocess.run(certify.split(), cwd=folder, check=True, capture_output=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (folder / "nginx.conf").write_text(_CONFIG % (port, upstream, host_header))
    with subprocess.Popen([nginx, "-p", folder, "-c", folder / "nginx.conf", "-e", "error.log"]) as process:
        try:
            wait_for(lambda: (folder / "nginx.pid").exists() or process.poll() is not None)
            assert process.poll() is None, (folder / "error.log").read_text()
            yield f"https://{name}:{port}"
        finally:
            process.terminate()
