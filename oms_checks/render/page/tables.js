// Sorting and searching for a layer's table. Without it the table still reads.
"use strict";

function setUpTable(box) {
  const body = box.querySelector("tbody");
  const rows = [...body.rows];
  const headings = [...box.querySelectorAll("th")];
  const count = box.querySelector(".count");
  const all = count.textContent;
  const byText = new Intl.Collator(undefined, { numeric: true }).compare;
  const byNumber = (one, other) => parseFloat(one.replaceAll(",", "")) - parseFloat(other.replaceAll(",", ""));

  function sortBy(heading) {
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    const compare = heading.matches(".n") ? byNumber : byText;
    for (const other of headings) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    const cells = rows.map((row) => row.cells[heading.cellIndex]);
    const isNull = (cell) => cell.matches(".null");
    cells.sort((a, b) => isNull(a) - isNull(b) || sign * compare(a.textContent, b.textContent) || 0);
    body.append(...cells.map((cell) => cell.parentNode));
  }

  for (const heading of headings) {
    const button = Object.assign(document.createElement("button"), { type: "button" });
    button.append(...heading.childNodes);
    heading.append(button);
    button.addEventListener("click", () => sortBy(heading));
  }

  const search = box.querySelector("input");
  const searchable = (text) => text.toLowerCase().replaceAll(",", "");
  if (!search) return;
  search.hidden = false;
  search.addEventListener("input", () => {
    const wanted = searchable(search.value.trim());
    for (const row of rows) row.hidden = ![...row.cells].some((cell) => searchable(cell.textContent).includes(wanted));
    const found = rows.filter((row) => !row.hidden).length.toLocaleString("en");
    count.textContent = wanted ? `${found} of ${all} with “${search.value.trim()}”` : all;
  });
  search.addEventListener("keydown", (event) => {
    if (event.key === "Enter") body.querySelector("tr:not([hidden])")?.click();
  });
}

// A row's values, each after its column's name.
function valuesOf(row) {
  const isolated = (text) => Object.assign(document.createElement("bdi"), { textContent: text });
  const names = row.closest("table").tHead.rows[0].cells;
  const line = document.createElement("p");
  for (const cell of row.cells) {
    line.append(cell.cellIndex ? "; " : "", isolated(names[cell.cellIndex].textContent), ": ", isolated(cell.textContent));
  }
  return line;
}
