// Appended to a report's page: uses it as a reader would, and logs what it finds.
{
  const table = document.querySelector(".sortable");
  const time = [...table.querySelectorAll("button")].find((title) => title.textContent === "time");
  const sorted = () => {
    time.click();
    return [...table.tBodies[0].rows].map((row) => row.cells[0].textContent);
  };
  const isDrawn = (selector) => document.querySelector(selector)?.getBoundingClientRect().width > 0;
  const found = {
    ascending: sorted(),
    descending: sorted(),
    drawn: {
      roofline: isDrawn(".roofline circle"),
      curve: isDrawn(".curve"),
      heat: isDrawn(".heat td[style]"),
      knobs: isDrawn(".knobs td"),
      layout: isDrawn(".layout polyline"),
    },
    fitsWindow: document.documentElement.scrollWidth <= window.innerWidth,
    fetched: performance.getEntriesByType("resource").length,
  };
  console.log(`found ${JSON.stringify(found)}`);
}
