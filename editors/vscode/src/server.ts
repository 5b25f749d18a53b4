/** Starts and restarts the server, and keeps the status of each project. */

import * as vscode from "vscode";
import { LanguageClient, State, type StaticFeature, TransportKind } from "vscode-languageclient/node";

import { type Status, statusNotification } from "./protocol";

const SOURCES = "**/*.{java,kt,scala,groovy}";
const BUILD_FILES = "**/{dryload.toml,pom.xml,*.gradle,*.gradle.kts,*.versions.toml}";

/** Tells the server that this client shows statuses, and saves a build file after a fix. */
const extras: StaticFeature = {
  fillClientCapabilities(capabilities) {
    capabilities.experimental = { dryloadStatus: true, dryloadSave: true };
  },
  initialize() {},
  getState: () => ({ kind: "static" }),
  clear() {},
};

export class Server {
  readonly log = vscode.window.createOutputChannel("dryload", { log: true });
  /** By the URI of the project's root. */
  readonly statuses = new Map<string, Status>();
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;
  private client: LanguageClient | undefined;
  private lastRestart = Promise.resolve();

  constructor(private readonly extension: vscode.Uri) {}

  /** The client, while the server can answer. */
  get running(): LanguageClient | undefined {
    return this.client?.isRunning() ? this.client : undefined;
  }

  get isStopped(): boolean {
    return this.client !== undefined && this.client.state !== State.Running && this.client.state !== State.Starting;
  }

  /** The client, or an error for the user who asked for something. */
  require(): LanguageClient {
    if (!this.running) {
      throw new Error("The dryload server is not running. Run “dryload: Restart Server”.");
    }
    return this.running;
  }

  restart(): Promise<void> {
    this.lastRestart = this.lastRestart.then(async () => {
      await this.stop();
      this.client = this.createClient();
      // The client has already told the user why it could not start.
      await this.client.start().catch(() => undefined);
    });
    return this.lastRestart;
  }

  async stop(): Promise<void> {
    await this.running?.dispose().catch((error: unknown) => {
      this.log.warn(`The server did not stop cleanly: ${String(error)}`);
    });
  }

  private createClient(): LanguageClient {
    const bundled = vscode.Uri.joinPath(
      this.extension,
      "dist",
      process.platform === "win32" ? "dryload.exe" : "dryload",
    );
    const command = vscode.workspace.getConfiguration("dryload").get<string>("server.path") || bundled.fsPath;
    const client = new LanguageClient(
      "dryload",
      "dryload",
      { command, transport: TransportKind.stdio },
      {
        documentSelector: [SOURCES, BUILD_FILES].map((pattern) => ({ scheme: "file", pattern })),
        // Trust comes last, so that no setting in the workspace can stand in for it.
        initializationOptions: () => ({
          ...vscode.workspace.getConfiguration().get<object>("dryload"),
          trusted: vscode.workspace.isTrusted,
        }),
        outputChannel: this.log,
      },
    );
    client.registerFeature(extras);
    client.onNotification(statusNotification, (status) => {
      if (status.state === "closed") {
        this.statuses.delete(status.root);
      } else {
        this.statuses.set(status.root, status);
      }
      this.changed.fire();
    });
    client.onDidChangeState(({ newState }) => {
      if (newState !== State.Running) {
        this.statuses.clear();
      }
      this.changed.fire();
    });
    return client;
  }
}
