"use strict";
// The page is whole without this. It adds the filter, and opens what a link or the printer needs.
const FIRST = 200;
const search = document.getElementById("search");
const [input, count, button] = search.children;
const heads = [...document.querySelectorAll("#hosts thead th")].map((cell) => cell.textContent);
const rows = [...document.querySelectorAll("#hosts tbody tr")].map((row) => {
  const words = [...row.cells].map((cell, i) => (cell.title ? `${heads[i]}:${cell.classList[1]}` : cell.textContent));
  return { row, text: words.join(" ").toLowerCase() };
});

function filter(most) {
  const words = input.value.toLowerCase().split(/\s+/);
  let found = 0;
  for (const { row, text } of rows) {
    row.hidden = !words.every((word) => text.includes(word)) || ++found > most;
  }
  count.textContent = `${Math.min(found, most)} of ${found > most ? found : rows.length} rows, the worst first`;
  button.hidden = found <= most;
}

function reveal() {
  const target = document.getElementById(location.hash.slice(1));
  if (target instanceof HTMLDetailsElement) target.open = true;
}

let closed = [];
search.hidden = false;
input.addEventListener("input", () => filter(FIRST));
button.addEventListener("click", () => filter(Infinity));
addEventListener("hashchange", reveal);
addEventListener("beforeprint", () => {
  closed = [...document.querySelectorAll("details:not([open])")];
  for (const details of closed) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of closed) details.open = false;
});
filter(FIRST);
reveal();
