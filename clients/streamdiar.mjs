// The client is one file, kept where the server hosts it. Copy that file into your own project.

export * from "../streamdiar/server/page/streamdiar.mjs";
