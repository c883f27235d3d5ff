// The entry point: login, tabs, and a form for each kind of model that is served.

import { fetchJson, session, showError } from "./common.js";
import initializeDictionaryForm from "./dictionary.js";
import initializeTranslateForm from "./translate.js";
import initializeTreesForm from "./trees.js";

const FORM_INITIALIZERS = {
  translate: initializeTranslateForm,
  dictionary: initializeDictionaryForm,
  trees: initializeTreesForm,
};
const tabs = [...document.querySelectorAll("nav a")];
const login = document.getElementById("login");

function showTab() {
  const visibleTabs = tabs.filter((tab) => !tab.hidden);
  const activeTab = visibleTabs.find((tab) => tab.hash === location.hash) ?? visibleTabs[0];
  for (const tab of visibleTabs) {
    tab.ariaCurrent = tab === activeTab ? "page" : null;
    document.querySelector(tab.hash).hidden = tab !== activeTab;
  }
  showError(null);
  if (activeTab) document.querySelector(activeTab.hash).text.focus({ preventScroll: true });
  scrollTo(0, 0);
}

async function loadModels() {
  try {
    const models = await fetchJson("models");
    login.hidden = true;
    for (const tab of tabs) {
      const form = document.querySelector(tab.hash);
      const formModels = models.filter((model) => model.kind === form.dataset.kind);
      tab.hidden = !formModels.length;
      if (formModels.length) FORM_INITIALIZERS[form.id](form, formModels);
    }
    showTab();
  } catch (error) {
    login.hidden = error.status !== 403;
    if (session.key || login.hidden) showError(error);
  }
}

document.addEventListener("submit", (event) => event.preventDefault());
login.onsubmit = () => {
  session.key = login.key.value;
  loadModels();
};
addEventListener("hashchange", showTab);
loadModels();
