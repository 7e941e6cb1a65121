// A problem's line number selects that line in the file's text.

const text = document.getElementById("text");

for (const link of document.querySelectorAll("[data-line]")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    const lines = text.value.split("\n").slice(0, Number(link.dataset.line));
    const end = lines.join("\n").length;
    text.setSelectionRange(end - lines.at(-1).length, end);
    text.focus();
  });
}
