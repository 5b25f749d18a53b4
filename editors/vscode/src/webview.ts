/** Runs inside the graph's page, and tells the extension which part was chosen. */

declare function acquireVsCodeApi(): { postMessage(index: number): void };

const editor = acquireVsCodeApi();

for (const part of document.querySelectorAll<SVGElement>("[data-index]")) {
  const open = (): void => {
    editor.postMessage(Number(part.dataset.index));
  };
  part.addEventListener("click", open);
  part.addEventListener("keydown", ({ key }) => {
    if (key === "Enter") {
      open();
    }
  });
}
