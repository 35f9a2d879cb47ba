// A click on a title sorts its table: figures by their value, then words, with empty cells last.
function compare(a, b) {
  if (a.dataset.order && b.dataset.order) return a.dataset.order - b.dataset.order;
  return a.textContent.localeCompare(b.textContent, "en", { numeric: true });
}

const kind = (cell) => (cell.dataset.order ? 0 : cell.textContent ? 1 : 2);

for (const title of document.querySelectorAll(".sortable thead th")) {
  title.addEventListener("click", () => {
    const sign = title.ariaSort === "ascending" ? -1 : 1;
    for (const other of title.parentElement.cells) other.ariaSort = null;
    title.ariaSort = sign > 0 ? "ascending" : "descending";
    const body = title.closest("table").tBodies[0];
    const cells = [...body.rows].map((row) => row.cells[title.cellIndex]);
    cells.sort((a, b) => kind(a) - kind(b) || sign * compare(a, b));
    body.append(...cells.map((cell) => cell.parentElement));
  });
}

// A link to a problem opens its section, also one from outside the page.
function unfold(hash) {
  const target = document.getElementById(hash.slice(1));
  if (target instanceof HTMLDetailsElement) target.open = true;
}

addEventListener("click", (event) => unfold(event.target.closest("a")?.getAttribute("href") ?? ""));
addEventListener("hashchange", () => unfold(location.hash));
unfold(location.hash);
