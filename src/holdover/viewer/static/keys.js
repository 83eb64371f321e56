// The keyboard, and the two buttons that it stands in for.

const YEAR_SECONDS = 365 * 24 * 3600;

/** @type {Record<string, () => void>} */
const KEYS = {
  "/": search,
  "?": showKeys,
  j: () => step(1),
  k: () => step(-1),
  t: switchTheme,
};

export function listenForKeys() {
  let previous = "";
  document.addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (!(target instanceof HTMLElement) || event.isComposing) return;
    const isTyping = target.matches("input, textarea, select");
    if (key === "Escape") {
      closeMenus(null);
      if (isTyping) target.blur();
    } else if (key === "Enter" && isTyping && (event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      target.closest("form")?.requestSubmit();
    } else if (!(isTyping || event.ctrlKey || event.metaKey || event.altKey)) {
      const link = previous === "g" && document.querySelector(`[data-go="${CSS.escape(key)}"]`);
      previous = key;
      if (link instanceof HTMLElement) link.click();
      else if (Object.hasOwn(KEYS, key)) {
        event.preventDefault();
        KEYS[key]();
      }
    }
  });
  document.addEventListener("click", ({ target }) => closeMenus(target instanceof Node ? target : null));
  document.getElementById("theme")?.addEventListener("click", switchTheme);
  document.getElementById("show-keys")?.addEventListener("click", showKeys);
}

/** @param {Node | null} kept */
function closeMenus(kept) {
  for (const menu of document.querySelectorAll(".menu[open]")) if (!menu.contains(kept)) menu.removeAttribute("open");
}

function search() {
  const field = document.querySelector("[data-search]") ?? document.getElementById("find");
  if (field instanceof HTMLInputElement) {
    field.focus();
    field.select();
  }
}

function showKeys() {
  document.querySelector("dialog")?.showModal();
}

/**
 * From the row in focus, or else to the first one in sight.
 * @param {number} by
 */
function step(by) {
  const rows = /** @type {HTMLElement[]} */ ([...document.querySelectorAll("[data-row]")]);
  const now = rows.findLastIndex((row) => row.contains(document.activeElement));
  const row = now < 0 ? rows.find((each) => each.getBoundingClientRect().top > 60) : rows[now + by];
  row?.focus({ preventScroll: true });
  row?.scrollIntoView({ block: "nearest" });
}

/** The choice is a cookie, so that the next page comes in it. Choosing the system's own goes back to following that. */
function switchTheme() {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
  if (theme === system) delete root.dataset.theme;
  else root.dataset.theme = theme;
  document.cookie = `holdover-theme=${theme}; path=/ui; samesite=strict; max-age=${theme === system ? 0 : YEAR_SECONDS}`;
}
