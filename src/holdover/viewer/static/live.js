// Listens to the daemon, and refreshes the page when it is behind.

import { main, refresh } from "./refresh.js";

const PAUSE_MS = 700;
const RETRY_MS = 1500;

export function stayLive() {
  const pulse = document.getElementById("pulse");
  if (!pulse) return;
  const address = new URL(pulse.dataset.stream ?? "", location.href);
  let after = main.dataset.after ?? "0";
  /** @type {EventSource | undefined} */
  let source;
  let retry = 0;
  let isBehind = false;
  let isBusy = false;

  /** @type {(state: string, text: string) => void} */
  const show = (state, text) => {
    pulse.dataset.state = state;
    if (pulse.textContent !== text) pulse.textContent = text;
  };

  async function catchUp() {
    isBehind = true;
    if (isBusy) return;
    isBusy = true;
    while (isBehind && !document.hidden && main.dataset.live) {
      isBehind = false;
      try {
        await refresh();
      } catch (error) {
        console.info("Holdover will try again:", error);
        isBehind = true;
      }
      await new Promise((resolve) => setTimeout(resolve, isBehind ? RETRY_MS : PAUSE_MS));
    }
    isBusy = false;
  }

  function connect() {
    source?.close();
    clearTimeout(retry);
    // A browser has only six connections to a host, so a hidden tab gives its own back.
    if (document.hidden) return;
    address.searchParams.set("after", after);
    source = new EventSource(address);
    source.addEventListener("open", () => isBehind && catchUp());
    source.addEventListener("events", (message) => {
      after = message.lastEventId;
      /** @type {{ session: string }[]} */
      const events = JSON.parse(message.data);
      if (events.some(({ session }) => [session, "all"].includes(main.dataset.live ?? ""))) catchUp();
    });
    source.addEventListener("state", (message) => {
      const { pending, mark } = JSON.parse(message.data);
      if (pending) show("busy", `Processing ${pending.toLocaleString()}`);
      else show("live", "Live");
      if (mark !== main.dataset.mark) catchUp();
    });
    source.addEventListener("again", () => {
      isBehind = true; // Ages have moved on.
      connect();
    });
    source.addEventListener("error", () => {
      source?.close();
      show("offline", "Offline");
      isBehind = true;
      retry = setTimeout(connect, RETRY_MS);
    });
  }

  document.addEventListener("visibilitychange", connect);
  addEventListener("pagehide", () => source?.close());
  addEventListener("pageshow", (event) => event.persisted && connect());
  connect();
}
