// Appended to a report's page: uses it as a reader would, and logs what it finds.
{
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];
  const text = (element) => element?.textContent.replace(/\s+/g, " ").trim();
  const box = (element) => element.getBoundingClientRect();
  const byKey = (elements, entry) => Object.fromEntries(elements.map(entry));
  const nameOf = (row) => text(row.cells[0].firstChild);
  const target = (link) => document.getElementById(link.getAttribute("href").slice(1));
  const setWidth = (pixels) => (document.documentElement.style.width = `${pixels}px`);

  const conclusion = (item) => ({
    text: text(item),
    isAlarm: item.matches(".alarm"),
    isAboveFold: box(item).bottom <= 800,
    evidence: text(target(item.querySelector(".evidence"))),
  });

  function table(element) {
    const [titles, rows] = [all("thead th", element).map(text), [...element.tBodies[0].rows]];
    const cells = (row) => byKey(titles, (title, at) => [title, at ? text(row.cells[at]) : nameOf(row)]);
    const paper = getComputedStyle(document.body).backgroundColor;
    const standOut = rows.filter((row) => getComputedStyle(row).backgroundColor !== paper).map(nameOf);
    return [text(element.parentElement.previousElementSibling), { count: rows.length, rows: rows.slice(0, 30).map(cells), standOut }];
  }

  function roofline(panel) {
    const circles = all(".number circle, .dot", panel).map(box);
    const middle = (it) => [it.x + it.width / 2, it.y + it.height / 2];
    const distance = ([x, y], [u, v]) => Math.hypot(x - u, y - v);
    const hides = (a, b) => a !== b && distance(middle(a), middle(b)) < (a.width + b.width) / 2;
    const takesFocus = (number) => (number.focus(), document.activeElement === number);
    return [text(panel.querySelector("figcaption")), {
      roofs: all(".label", panel).map(text),
      legend: all("li", panel).map(text),
      reachable: all(".number", panel).filter(takesFocus).length,
      hidden: circles.filter((a) => circles.some((b) => hides(a, b))).length,
    }];
  }

  const problem = (details) => [text(details.querySelector("summary b")), {
    heading: text(details.querySelector("summary")),
    config: JSON.parse(text(details.querySelector(".config")) ?? "null"),
    tiles: all(".heat td[style]", details).map(text),
    knobs: all(".knobs table", details).map((knob) => [knob.caption, ...all("th, td", knob)].map(text).join(" ")),
    captions: all("p, figcaption", details).map(text).join(" "),
  }];

  // What a reader cannot see at this width without scrolling sideways.
  function faults(width) {
    setWidth(width);
    const rows = all(".sortable tbody tr").filter((row) => row.sectionRowIndex < 30);
    const isCut = (row) => [...row.cells].some((cell) => box(cell).right > width);
    const isApart = (row) => all("[data-result]", row).some((cell) => box(cell).top >= box(row.cells[0]).bottom);
    const page = document.body.scrollWidth > width ? ["the page"] : [];
    return [...page, ...rows.filter((row) => isCut(row) || isApart(row)).map(nameOf)];
  }

  // A4 less its margins, with the rules for printing.
  function faultsOnPaper() {
    [...document.styleSheets[0].cssRules].find((rule) => rule.media?.mediaText === "print").media.mediaText = "all";
    return faults(718);
  }

  function sorted(title) {
    const button = all(".sortable button").find((it) => text(it) === title);
    button.click();
    return [...button.closest("table").tBodies[0].rows].slice(0, 30).map(nameOf);
  }

  function followed(link) {
    const section = target(link);
    section.open = false;
    link.click();
    return section.open && text(section.querySelector("summary b")) === text(link);
  }

  function isExplained(title) {
    const terms = all("dt", title.closest("section")).map(text);
    return title.cellIndex === 0 || title.closest("#machines") || terms.includes(text(title));
  }

  setWidth(1280);
  const isDrawn = (selector) => all(selector).some((it) => box(it).width > 0);
  const found = {
    conclusions: all("#conclusions li").map(conclusion),
    omissions: all(".omission").map(text),
    tables: byKey(all(".sortable"), table),
    rooflines: byKey(all(".roofline").reverse(), roofline),
    problems: byKey(all("#problems details").slice(0, 30).reverse(), problem),
    sections: all("#problems details").length,
    drawn: [".roofline .dot", ".curve", ".heat td[style]", ".knobs td", ".layout polyline"].filter(isDrawn),
    unlinkedNames: all("#winners tbody th").filter((name) => !name.querySelector("a")).length,
    ascending: sorted("time"),
    descending: sorted("time"),
    faults: {
      brokenLinks: all("a[href]").filter((link) => !target(link)).map(text),
      misleadingLinks: all("tbody th a").slice(0, 5).filter((link) => !followed(link)).map(text),
      unexplained: all("thead th").filter((title) => !isExplained(title)).map(text),
      withoutArrow: all(".sortable button").filter((it) => !/[↕↑↓]/.test(getComputedStyle(it, "::after").content)).map(text),
      fetched: performance.getEntriesByType("resource").map((it) => it.name),
      ...byKey([1280, 960, 390], (width) => [`at ${width} px`, faults(width)]),
      onPaper: faultsOnPaper(),
    },
  };
  console.log(`found ${JSON.stringify(found)}`);
}
