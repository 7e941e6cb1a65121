/** Make an element of a message from apx. Its backticks mark code; the rest stays text. */
export function renderMessage(text, className) {
  const paragraph = Object.assign(document.createElement("p"), { className });
  text.split("`").forEach((piece, index) => {
    paragraph.append(index % 2 ? Object.assign(document.createElement("code"), { textContent: piece }) : piece);
  });
  return paragraph;
}
