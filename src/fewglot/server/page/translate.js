// The translation form.

import * as common from "./common.js";

// One sentence for each loss in the line at `index`, such as "Line 2: missing negation (not)."
function describeLosses(flaggedWords, index) {
  return Object.entries(flaggedWords)
    .filter(([flag]) => flag.startsWith("missing_"))
    .map(([flag, words]) => `Line ${index + 1}: ${flag.replace("_", " ")} (${words.join(", ")}).`);
}

export default function initializeTranslateForm(form, models) {
  const refresh = common.createRefreshHandler(
    form,
    async () => {
      const fields = { q: form.text.value.split("\n"), ...common.getDirection(form) };
      return { ...fields, ...(await common.fetchJson("translate", fields)) };
    },
    (result) => {
      form.result.value = result?.translatedText.join("\n") ?? "";
      const losses = (result?.flaggedWords ?? []).flatMap(describeLosses);
      form.querySelector(".losses").textContent = losses.join(" ");
      form.download.disabled = !result;
      form.download.onclick = () => {
        const rows = result.q.map((line, i) => [line, result.translatedText[i]]);
        common.downloadTable("translations.tsv", [[result.source, result.target], ...rows]);
      };
    },
  );
  common.bindDirectionSelectors(form, models, refresh);
  common.debounceInput(form.text, refresh);
  common.bindFileInput(form, refresh);
  form.swap.onclick = () => common.setDirection(form, form.target.value, form.source.value);
}
