import { sendForms } from "./forms.js";
import { listenForKeys } from "./keys.js";
import { stayLive } from "./live.js";

sendForms();
listenForKeys();
stayLive();
