// The dictionary form: translations, suggestions and a map of nearest neighbours.

import * as common from "./common.js";

const { createElement } = common;
const [WIDTH, HEIGHT, LINE_HEIGHT] = [600, 400, 19];

export default function initializeDictionaryForm(form, models) {
  function lookUpWord(word, language) {
    form.text.value = word;
    const { source, target } = common.getDirection(form);
    common.setDirection(form, language, language === target ? source : target);
  }

  function showResult(result) {
    const { entries = [], suggestions = [], neighbours = [] } = result ?? {};
    const createSuggestionButton = (word) => {
      const onclick = () => lookUpWord(word, form.source.value);
      return createElement("button", { type: "button", dir: "auto", onclick }, word);
    };
    const notice = result && !entries.length ? ["Not in this dictionary."] : [];
    const buttons = suggestions.map(createSuggestionButton);
    form.querySelector(".suggestions").replaceChildren(...notice, ...buttons);
    form.querySelector(".columns").hidden = !entries.length;
    form.querySelector("tbody").replaceChildren(...entries.map(createEntryRow));
    drawMap(form.querySelector(".map"), neighbours, models[form.model.selectedIndex], lookUpWord);
  }

  const buildFields = (extraFields) => ({ ...common.getDirection(form), ...extraFields });
  const refresh = common.createRefreshHandler(
    form,
    () => common.fetchJson("lookup", buildFields({ q: form.text.value, top: 10, neighbours: 8 })),
    showResult,
  );
  common.bindDirectionSelectors(form, models, refresh);
  common.debounceInput(form.text, refresh);
  form.swap.onclick = () => {
    lookUpWord(form.querySelector("tbody bdi")?.textContent ?? form.text.value, form.target.value);
  };
  form.download.onclick = async () => {
    try {
      const fields = buildFields({ top: 3 });
      const response = await common.sendRequest("dictionary", fields);
      const lines = (await response.text()).split("\n").slice(0, -1);
      const header = [fields.source, fields.target, "confidence"];
      common.downloadTable("dictionary.tsv", [header, ...lines.map((line) => line.split("\t"))]);
    } catch (error) {
      common.showError(error);
    }
  };
}

function createEntryRow({ target, score }) {
  const scoreBar = createElement("progress", { value: score });
  const cells = [createElement("bdi", {}, target), scoreBar, score.toFixed(2)];
  return createElement("tr", {}, ...cells.map((cell) => createElement("td", {}, cell)));
}

function drawMap(figure, neighbours, model, lookUpWord) {
  const svg = figure.querySelector("svg");
  const colourByLanguage = (label, language) => {
    label.classList.add("language");
    label.style.setProperty("--hue", 220 + (model.languages.indexOf(language) * 360) / model.languages.length);
    return label;
  };
  svg.replaceChildren();
  const occupiedBoxes = [];
  neighbours.forEach(({ word, language, similarity, x, y }, index) => {
    const label = colourByLanguage(document.createElementNS(svg.namespaceURI, "text"), language);
    const title = document.createElementNS(svg.namespaceURI, "title");
    title.append(`${language}, similarity ${similarity.toFixed(2)}`);
    label.append(word, title);
    label.classList.toggle("query", index === 0);
    label.onclick = () => lookUpWord(word, language);
    svg.append(label);
    const width = label.getComputedTextLength() + 8;
    const centreX = Math.min(Math.max(((x + 1) / 2) * WIDTH, width / 2), WIDTH - width / 2);
    const baselineY = LINE_HEIGHT + ((y + 1) / 2) * (HEIGHT - 2 * LINE_HEIGHT);
    const box = findFreePosition({ x: centreX, y: baselineY, width }, occupiedBoxes);
    occupiedBoxes.push(box);
    label.setAttribute("x", box.x);
    label.setAttribute("y", box.y);
  });
  const legend = model.languages.map((name) => colourByLanguage(createElement("bdi", {}, name), name));
  figure.querySelector("figcaption").replaceChildren(...legend, "Words that are used alike lie close together.");
}

// Return `preferredBox`, moved vertically to the nearest position that overlaps no other label.
function findFreePosition(preferredBox, occupiedBoxes) {
  const boxesOverlap = (first, second) =>
    Math.abs(first.x - second.x) < (first.width + second.width) / 2 &&
    Math.abs(first.y - second.y) < LINE_HEIGHT;
  for (let step = 0; step < HEIGHT; step++) {
    const box = { ...preferredBox, y: preferredBox.y + (step % 2 ? step : -step) };
    const isInside = box.y >= LINE_HEIGHT && box.y < HEIGHT - 4;
    if (isInside && !occupiedBoxes.some((occupied) => boxesOverlap(box, occupied))) return box;
  }
  return preferredBox;
}
