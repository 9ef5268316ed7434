// A click on a column's heading sorts by it: numbers as numbers, and empty cells last.
for (const button of document.querySelectorAll("th button")) {
  button.addEventListener("click", () => {
    const heading = button.parentElement;
    const body = heading.closest("table").tBodies[0];
    const sign = heading.getAttribute("aria-sort") === "descending" ? 1 : -1;
    for (const other of heading.parentElement.children) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const text = (row) => row.cells[heading.cellIndex].textContent.trim();
    const value = (row) => parseFloat(text(row).replace(/[,≥]/g, ""));
    const kind = (row) => (text(row) === "" ? 2 : Number.isNaN(value(row)) ? 1 : 0);
    const compare = (a, b) => (kind(a) ? text(a).localeCompare(text(b)) : value(a) - value(b));
    body.append(...[...body.rows].sort((a, b) => kind(a) - kind(b) || sign * compare(a, b)));
  });
}
