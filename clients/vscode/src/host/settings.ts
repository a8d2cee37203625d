import * as vscode from "vscode";

const API_KEY = "midcourse.apiKey";
const SERVER_SETTINGS = ["model", "effort", "permissions", "supervisor", "provider", "baseUrl"] as const;

interface Settings extends Record<(typeof SERVER_SETTINGS)[number], string> {
  enter: "queue" | "steer";
  shareEditor: boolean;
  shareDiagnostics: boolean;
  serverPath: string;
  pythonPath: string;
}

export function setting<Name extends keyof Settings>(name: Name): Settings[Name] {
  return vscode.workspace.getConfiguration("midcourse").get(name) as Settings[Name];
}

export function needsRestart(event: vscode.ConfigurationChangeEvent): boolean {
  return [...SERVER_SETTINGS, "serverPath"].some((name) => event.affectsConfiguration(`midcourse.${name}`));
}

/** Only what the user has set, since these outrank the server's own configuration. */
export async function initializationOptions(secrets: vscode.SecretStorage): Promise<Record<string, string>> {
  const options = SERVER_SETTINGS.map((name): [string, string] => [name, setting(name)]);
  options.push(["apiKey", (await secrets.get(API_KEY)) ?? ""]);
  return Object.fromEntries(options.filter(([, value]) => value));
}

export function storeApiKey(secrets: vscode.SecretStorage, key: string | undefined): Thenable<void> {
  return key ? secrets.store(API_KEY, key) : secrets.delete(API_KEY);
}

export async function needsKey(secrets: vscode.SecretStorage): Promise<boolean> {
  const { apiKey, baseUrl, provider = "anthropic" } = await initializationOptions(secrets);
  const { ANTHROPIC_API_KEY, ANTHROPIC_BASE_URL } = process.env;
  return provider === "anthropic" && !(apiKey || baseUrl || ANTHROPIC_API_KEY || ANTHROPIC_BASE_URL);
}
