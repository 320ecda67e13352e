// The pages work without this script. It adds the search, whole addresses in code, and the runs at work.
"use strict";

const SECONDS_BETWEEN_LOOKS = 20;
const runningScript = new URL("running.js", document.currentScript.src);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const element = (tag, text) => Object.assign(document.createElement(tag), { textContent: text });
const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

function offerSearch(input) {
  const rows = all("#wikis > li").map((row) => [row, plain(row.querySelector(".name").textContent)]);
  const filter = () => {
    const words = plain(input.value).split(/\s+/).filter(Boolean);
    for (const [row, text] of rows) row.hidden = !words.every((word) => text.includes(word));
    const found = rows.filter(([row]) => !row.hidden).length;
    document.getElementById("found").textContent = words.length ? `${found} of ${rows.length} match` : "";
  };
  input.hidden = false;
  input.value = new URLSearchParams(location.search).get("q") ?? "";
  input.addEventListener("input", filter);
  filter();
}

function completeRecipe(recipe) {
  for (const address of all(".address", recipe)) {
    const url = new URL(address.textContent, location);
    address.textContent = url.protocol === "file:" ? decodeURIComponent(url.pathname) : url.href;
  }
  if (!navigator.clipboard) return;
  const button = element("button", "Copy");
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(recipe.querySelector("code").textContent);
    button.textContent = "Copied";
  });
  recipe.prepend(button);
}

function followPointer(figure) {
  const months = figure.dataset.months.split(" ");
  const figures = figure.dataset.figures.split("|");
  const [plot, mark] = all("[role=img], rect", figure);
  const show = (bar, width) => {
    figure.querySelector("b").textContent = figures[bar];
    figure.querySelector("time").textContent = months[bar];
    mark.setAttribute("x", bar);
    mark.setAttribute("width", width);
  };
  const point = (event) => {
    const box = plot.getBoundingClientRect();
    const bar = Math.floor(((event.clientX - box.left) / box.width) * months.length);
    show(Math.max(0, Math.min(months.length - 1, bar)), 1);
  };
  plot.addEventListener("pointermove", point);
  plot.addEventListener("pointerdown", point);
  plot.addEventListener("mouseleave", () => show(months.length - 1, 0));
}

// Called by running.js.
function showRuns(announced) {
  const wiki = document.body.dataset.wiki;
  const runs = Object.values(announced).filter(
    (run) => run.until > Date.now() / 1000 && (!wiki || run.wikis.includes(wiki)),
  );
  const lines = runs.map((run) => element("p", `${run.month} is running${run.text && ": "}${run.text}`));
  document.getElementById("runs").replaceChildren(...lines);
  for (const state of all(".state:not(.done)")) {
    const { wiki, month } = state.closest("[data-month]").dataset;
    const isRunning = runs.some(
      (run) => run.job === state.dataset.job && run.month === month && run.wikis.includes(wiki),
    );
    const word = state.querySelector("b");
    word.dataset.stored ??= word.textContent;
    word.textContent = isRunning ? "running" : word.dataset.stored;
    state.classList.toggle("running", isRunning);
  }
}

// As a script, since a page that is opened from disk may fetch nothing else.
function lookForRuns() {
  if (document.hidden) return;
  const script = document.createElement("script");
  script.src = `${runningScript}?${Math.floor(Date.now() / 1000 / SECONDS_BETWEEN_LOOKS)}`;
  script.onload = () => script.remove();
  script.onerror = () => (script.remove(), showRuns({}));
  document.head.append(script);
}

all("#search").forEach(offerSearch);
all(".recipe").forEach(completeRecipe);
all("figure").forEach(followPointer);
lookForRuns();
setInterval(lookForRuns, SECONDS_BETWEEN_LOOKS * 1000);
document.addEventListener("visibilitychange", lookForRuns);
