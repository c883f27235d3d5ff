// Helpers for the three forms. Against XSS, user text is only ever inserted as text nodes.

export const session = { key: "" };

// POST `fields` as JSON to `path`, or GET it if there are none. Throw on an error status.
export async function sendRequest(path, fields) {
  const headers = { "Content-Type": "application/json" };
  if (session.key) headers.Authorization = `Bearer ${session.key}`;
  const options = fields ? { method: "POST", body: JSON.stringify(fields) } : {};
  const response = await fetch(path, { headers, ...options }).catch(() => {
    throw new Error("The server does not respond. Is fewglot serve still running?");
  });
  if (!response.ok) {
    throw Object.assign(new Error((await response.json()).error), { status: response.status });
  }
  return response;
}

export async function fetchJson(path, fields) {
  return (await sendRequest(path, fields)).json();
}

export function showError(error) {
  Object.assign(document.getElementById("error"), { textContent: error?.message, hidden: !error });
}

// Return a function that calls `fetchResult`, then `showResult`. Stale responses are discarded.
export function createRefreshHandler(form, fetchResult, showResult) {
  let latestRequestId = 0;
  return async () => {
    const requestId = ++latestRequestId;
    form.ariaBusy = "true";
    let result = null;
    let failure = null;
    try {
      if (form.text.value.trim()) result = await fetchResult();
    } catch (error) {
      failure = error;
    }
    if (requestId !== latestRequestId) return;
    form.ariaBusy = "false";
    showError(failure);
    showResult(result);
  };
}

// Call `callback` 200 ms after the last input event of `field`.
export function debounceInput(field, callback) {
  let timer;
  field.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(callback, 200);
  });
}

export function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export function setOptions(select, values) {
  const previousValue = select.value;
  select.replaceChildren(...values.map((value) => new Option(value, value)));
  if (values.includes(previousValue)) select.value = previousValue;
}

// Fill the model selector. Call `onChange` with the selected model, now and on every change.
export function bindModelSelector(form, models, onChange) {
  setOptions(form.model, models.map((model) => model.name));
  form.querySelector(".model").hidden = models.length < 2;
  form.model.onchange = () => {
    const model = models[form.model.selectedIndex];
    const textContent = "This model's training did not work, or has not finished. See its report.";
    Object.assign(form.querySelector(".notice"), { textContent, hidden: model.worked });
    onChange(model);
  };
  form.model.onchange();
}

// Fill the model and language selectors. Call `onChange` now and on every change.
export function bindDirectionSelectors(form, models, onChange) {
  form.source.onchange = () => {
    setOptions(form.target, models[form.model.selectedIndex].targets[form.source.value]);
    onChange();
  };
  form.target.onchange = onChange;
  bindModelSelector(form, models, (model) => {
    setOptions(form.source, model.languages.filter((name) => model.targets[name].length));
    form.source.onchange();
  });
}

export function setDirection(form, source, target) {
  if ([...form.source.options].some((option) => option.value === source)) form.source.value = source;
  setOptions(form.target, [target]);
  form.source.onchange();
}

export function getDirection(form) {
  return { model: form.model.value, source: form.source.value, target: form.target.value };
}

// Load a selected UTF-8 file into the text field of `form`, then call `onLoad`.
export function bindFileInput(form, onLoad) {
  form.file.onchange = async () => {
    const [file] = form.file.files;
    try {
      form.text.value = new TextDecoder("utf-8", { fatal: true }).decode(await file.arrayBuffer());
      onLoad();
    } catch {
      showError(new Error(`${file.name} is not UTF-8 text. Save it as UTF-8.`));
    }
    form.file.value = "";
  };
}

export function downloadFile(name, ...parts) {
  const href = URL.createObjectURL(new Blob(parts));
  createElement("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// Download `rows` as TSV for a spreadsheet. The BOM declares the encoding; formulas are escaped.
export function downloadTable(name, rows) {
  const formatCell = (value) => {
    const text = String(value).replace(/\s+/g, " ").trim().replace(/^[=+\-@]/, "'$&");
    return text.includes('"') ? `"${text.replaceAll('"', '""')}"` : text;
  };
  downloadFile(name, "\ufeff", rows.map((row) => `${row.map(formatCell).join("\t")}\n`).join(""));
}
