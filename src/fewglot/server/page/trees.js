// The parser form.

import * as common from "./common.js";

export default function initializeTreesForm(form, models) {
  const refresh = common.createRefreshHandler(
    form,
    () =>
      common.fetchJson("parse", {
        q: form.text.value,
        model: form.model.value,
        language: form.language.value || null,
        keep_heads: form.keep_heads.checked,
        least_certain_first: form.least_certain_first.checked,
        confidence: true,
        draw: true,
      }),
    (result) => {
      // innerHTML is safe here: the server's template escapes all user text.
      form.querySelector(".drawing").innerHTML = result?.drawing ?? "";
      form.download.disabled = !result;
      form.download.onclick = () => common.downloadFile("trees.conllu", result.conllu);
    },
  );
  common.bindModelSelector(form, models, (model) => {
    common.setOptions(form.language, model.languages);
    if (!model.needs_language) form.language.prepend(new Option("any", "", true, true));
    refresh();
  });
  common.bindFileInput(form, refresh);
  form.onsubmit = refresh;
  for (const field of [form.language, form.keep_heads, form.least_certain_first]) field.onchange = refresh;
  form.text.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) refresh();
  };
}
