// A click on a title sorts its table: figures by their value, with empty cells last.
function compare(a, b) {
  if (a.dataset.order && b.dataset.order) return a.dataset.order - b.dataset.order;
  return a.textContent.localeCompare(b.textContent, "en", { numeric: true });
}

for (const title of document.querySelectorAll(".sortable th")) {
  title.addEventListener("click", () => {
    const sign = title.ariaSort === "ascending" ? -1 : 1;
    for (const other of title.parentElement.cells) other.ariaSort = null;
    title.ariaSort = sign > 0 ? "ascending" : "descending";
    const body = title.closest("table").tBodies[0];
    const cells = [...body.rows].map((row) => row.cells[title.cellIndex]);
    cells.sort((a, b) => !a.textContent - !b.textContent || sign * compare(a, b));
    body.append(...cells.map((cell) => cell.parentElement));
  });
}
