// What `holdover install` fills in. It joins the modules that the plugin or the hook needs into one file.
export const INSTALLED = {
  /** @type {string[]} The hook client. */
  command: [],
  /** @type {string[]} The hook client, before a shell command. */
  beforeCall: [],
  /** OpenClaw's state folder. */
  state: "",
  /** The patterns of prompts.py. */
  patterns: { envelope: "", routine: "", relayed: "", command: "" },
  /** @type {string[]} The hook client, before a shell command. */
  unrecordedTools: [],
};
