// As much of OpenCode's interface for plugins as Holdover uses.

export interface Message {
  id: string;
  sessionID: string;
  role: string;
  agent?: string;
  parentID?: string;
  /** `true` for a compaction's summary. In a user's message it is an object. */
  summary?: unknown;
}

export interface Result {
  output?: string;
  metadata?: { exit?: number | null; answers?: string[][]; interrupted?: boolean };
}

export interface Part {
  id: string;
  sessionID: string;
  messageID: string;
  type: string;
  text?: string;
  prompt?: string;
  synthetic?: boolean;
  ignored?: boolean;
  time?: { end?: number };
  tool?: string;
  callID?: string;
  state?: Result & { status?: string; input?: Record<string, unknown>; error?: string };
}

interface SessionInfo {
  directory: string;
  parentID?: string;
  permission?: { permission: string; action: string }[];
}

type Call<Options, Data = unknown> = (options: Options & { throwOnError?: true }) => Promise<{ data: Data }>;

export interface Host {
  directory: string;
  client: {
    app: { log: Call<{ body: { service: string; level: string; message: string } }> };
    tui?: { showToast: Call<{ body: { message: string; variant: string; duration: number } }> };
    session: {
      get: Call<{ path: { id: string } }, SessionInfo>;
      messages: Call<{ path: { id: string }; query: { limit: number } }, unknown[]>;
    };
    /** The client has no method for the route that stores a part. */
    _client: { patch: Call<{ url: string; body: Part; headers: Record<string, string> }> };
  };
}

interface ToolUse {
  tool: string;
  sessionID: string;
  callID: string;
  args: Record<string, unknown>;
}

type Hook<Input, Output = void> = (input: Input, output: Output) => Promise<void>;

export interface Hooks {
  "chat.message": Hook<unknown, { message: Message; parts: Part[] }>;
  "tool.execute.after": Hook<ToolUse, Result>;
  "experimental.session.compacting": Hook<{ sessionID: string }, { context: string[] }>;
  "experimental.chat.messages.transform": Hook<unknown, { messages: { info: Message; parts: Part[] }[] }>;
  "shell.env": Hook<{ sessionID?: string }, { env: Record<string, string> }>;
  event: Hook<{
    event: {
      type: string;
      properties?: { info?: Message; part?: Part; sessionID?: string; status?: { type: string } };
    };
  }>;
  dispose: () => Promise<void>;
}
