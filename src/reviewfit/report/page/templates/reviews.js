// List the reviews behind a number, from the data that drill_down.py writes for each dataset.
// Review text enters the page only as text nodes.
const dialog = document.getElementById("reviews");
const PAGE_SIZE = 100;
const datasets = new Map();
let data, matches;

function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}

const counted = (count) => `${count.toLocaleString("en")} review${count === 1 ? "" : "s"}`;
const field = (name) => dialog.querySelector(`[name=${name}]`);
const textOf = (piece) => (Array.isArray(piece) ? piece[0] : piece);

// A cell is one number for a review's rating, period and segment. -1 stands for none.
function unpack(cell) {
  const [ratings, periods] = [data.choices.rating.length, data.choices.period.length + 1];
  const rest = Math.floor(cell / ratings);
  const segment = Math.floor(rest / periods) - 1;
  return { rating: cell % ratings, period: (rest % periods) - 1, segment };
}

// Return a test of whether a cell passes the filters. An option's value is a range of indices.
function cellFilter() {
  const chosen = ["rating", "segment", "period"].filter((name) => field(name).value);
  const ranges = chosen.map((name) => [name, ...field(name).value.split("-").map(Number)]);
  return (cell) => {
    const indices = unpack(cell);
    return ranges.every(([name, low, high = low]) => low <= indices[name] && indices[name] <= high);
  };
}

// Count in the whole dataset, whichever reviews the page holds.
function exactCount(tag, passes) {
  const counts = data.counts[tag];
  let total = 0;
  for (let at = 0, cell = 0; at < counts.length; at += 2) {
    cell += counts[at];
    if (passes(cell)) total += counts[at + 1];
  }
  return total;
}

function update() {
  const [tag, passes] = [Number(field("tag").value), cellFilter()];
  const query = field("search").value.trim().normalize("NFKC").replaceAll("’", "'").toLowerCase();
  const [total, whole] = [exactCount(tag, passes), exactCount(0, passes)];
  const held = data.reviews.filter((review) => review.tags.includes(tag) && passes(review.cell));
  matches = held.filter((review) => review.text.includes(query));
  const notes = [];
  if (query) notes.push(`Searched ${counted(held.length)}.`);
  else if (tag && whole) notes.push(`That is ${((100 * total) / whole).toFixed(1)}% of all ${counted(whole)}.`);
  if (held.length < total) {
    notes.push(`To stay small, this page holds a sample: ${held.length.toLocaleString("en")} of these`);
    notes.push(`${counted(total)}. The rest are in the workbook ${data.workbook}.`);
  }
  dialog.querySelector("#reviews-count").textContent = counted(query ? matches.length : total);
  dialog.querySelector("#reviews-note").textContent = notes.join(" ");
  dialog.querySelector("ol").replaceChildren();
  showMore();
}

function showMore() {
  const list = dialog.querySelector("ol");
  const items = matches.slice(list.children.length, list.children.length + PAGE_SIZE).map(listItem);
  list.append(...items);
  dialog.querySelector("#reviews-more").hidden = list.children.length === matches.length;
  return items;
}

function listItem(review) {
  const { segment, period } = unpack(review.cell);
  const facts = [
    data.isRated && `Rated ${review.rating}`,
    data.choices.segment[segment],
    review.date || data.choices.period[period],
    `id ${review.id}`,
  ];
  const text = Object.assign(element("p", "text", ...highlighted(review)), { dir: "auto", tabIndex: -1 });
  return element("li", "", element("div", "soft", facts.filter(Boolean).join(" · ")), text);
}

// Return the pieces of a review's text, with the clauses of the chosen tag marked.
function highlighted(review) {
  const tag = Number(field("tag").value);
  const colour = data.choices.tag[tag].startsWith("Praise") ? "positive" : "negative";
  const isMarked = (piece) => Array.isArray(piece) && piece.includes(tag, 1);
  return review.pieces.map((piece) => (isMarked(piece) ? element("mark", colour, piece[0]) : textOf(piece)));
}

function load(section) {
  const dataset = JSON.parse(section.querySelector("script").textContent);
  dataset.reviews = dataset.reviews.map(([id, rating, date, cell, tags, pieces]) => {
    return { id, rating, date, cell, tags, pieces, text: pieces.map(textOf).join("").toLowerCase() };
  });
  return dataset;
}

function openReviews(section, [tag, segment, period]) {
  if (!datasets.has(section)) datasets.set(section, load(section));
  data = datasets.get(section);
  for (const [name, chosen] of Object.entries({ tag, rating: null, segment, period })) {
    const [select, choices] = [field(name), data.choices[name]];
    const options = choices.map((choice, index) => new Option(choice.replace(/ \(praise\)$/, ""), index));
    let value = chosen === null ? "" : choices.indexOf(chosen);
    if (value === -1) {
      // Small periods were tested together, as in `2024-01–2024-03`.
      value = chosen.split("–").map((end) => choices.indexOf(end)).join("-");
      options.push(new Option(chosen, value));
    }
    if (name === "period") options.reverse();
    if (name !== "tag") options.unshift(new Option("All", ""));
    select.replaceChildren(...options);
    select.value = value;
    select.parentElement.hidden = name !== "tag" && choices.length < 2;
  }
  field("segment").previousElementSibling.textContent = data.by;
  field("search").value = "";
  field("search").parentElement.hidden = !data.hasText;
  update();
  dialog.showModal();
  dialog.scrollTop = 0;
}

if (dialog) {
  document.addEventListener("click", ({ target }) => {
    const number = target.closest("[data-selection]");
    if (number) openReviews(number.closest("[data-dataset]"), JSON.parse(number.dataset.selection));
  });
  dialog.addEventListener("input", update);
  // Enter would submit the form, and so close the list.
  field("search").addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
  dialog.querySelector("#reviews-more").addEventListener("click", () => showMore()[0].querySelector("p").focus());
}
