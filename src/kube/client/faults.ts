// These functions tell the API server's own faults from its refusals of a request.
import { gunzipSync } from 'node:zlib';

/** A response that has been read to its end. */
export interface Reply {
  readonly status: number;
  readonly headers: NodeJS.Dict<string | string[]>;
  readonly body: Buffer;
}

/** The body of a failed request. */
export interface ApiStatus {
  readonly message?: string;
  readonly reason?: string;
  readonly details?: { readonly name?: string; readonly causes?: readonly { readonly field?: string }[] };
}

export const jsonReply = (status: number, body: unknown): Reply => ({
  status,
  headers: { 'content-type': 'application/json' },
  body: Buffer.from(JSON.stringify(body)),
});

export const failureReply = (code: number, reason: string, message: string): Reply =>
  jsonReply(code, { apiVersion: 'v1', kind: 'Status', status: 'Failure', code, reason, message });

export const jsonOf = <Body>({ headers, body }: Reply): Body =>
  JSON.parse((headers['content-encoding'] === 'gzip' ? gunzipSync(body) : body).toString());

/** Returns the Status in a reply. It is empty if the body is not JSON, as when a load balancer has answered. */
export function apiStatusOf(reply: Reply): ApiStatus {
  try {
    return Object(jsonOf(reply));
  } catch {
    return {};
  }
}

export const invalidFieldsIn = ({ details }: ApiStatus): string[] =>
  details?.causes?.flatMap(({ field }) => field || []) ?? [];

/** An admission or conversion webhook that the API server could not call. */
export interface FailedWebhook {
  /** A conversion webhook has no name. */
  readonly name?: string;
  /** The Service behind the webhook, if the message names one. */
  readonly service?: { readonly name: string; readonly namespace: string };
}

export function failedWebhookIn(message: string): FailedWebhook | undefined {
  const match = /failed calling webhook "([^"]+)"|conversion webhook for .* failed/.exec(message);
  if (!match) return undefined;
  const [, name, namespace] = /"https:\/\/([-\w]+)\.([-\w]+)\.svc[:/]/.exec(message) ?? [];
  return { name: match[1], service: name && namespace ? { name, namespace } : undefined };
}

/** Returns whether a message reports the failure of a webhook that `isOwn` does not recognize. */
export async function blamesForeignWebhook(
  message: string,
  isOwn: (webhook: FailedWebhook) => Promise<boolean>,
): Promise<boolean> {
  const webhook = failedWebhookIn(message);
  return webhook !== undefined && !(await isOwn(webhook));
}

/** Returns whether the message says that server-side apply cannot read the object that was sent, or the stored one. */
export const isUnfitForServerSideApply = (message: string): boolean =>
  /failed to create (typed (patch|live) object|manager for existing fields)/.test(message);

/** The API server also answers 500 to these mistakes in a request, and will answer the same every time. */
const refusalsWith500 = [
  /denied (the )?request/,
  /request is too large|message larger than max/,
  /more than one PodDisruptionBudget/,
  /setElementOrder|does not contain declared merge key|unable to find api field in struct/,
  /cannot unmarshal|cannot be handled as a|unrecognized type|cannot restore \w+ from/,
];

/** Returns whether an answer of 500 is about the request, so that sending it again is of no use. */
export const isRefusalWith500 = (message: string): boolean =>
  isUnfitForServerSideApply(message) || refusalsWith500.some((pattern) => pattern.test(message));

/** Returns whether an answer describes the state of the API server or of a proxy before it, and not the request. */
export function isServerFault(status: number, message: string): boolean {
  // Admission says this until its caches are filled, and until a new quota has been counted.
  if (status === 403) return /not yet ready to handle request|status unknown for quota/.test(message);
  if (status === 409) return message.includes('Operation cannot be fulfilled on resourcequotas');
  if (status === 500) return !isRefusalWith500(message);
  return status === 408 || status === 429 || (status > 501 && !/denied (the )?request/.test(message));
}
