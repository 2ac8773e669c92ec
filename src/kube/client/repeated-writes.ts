// A write can take effect although its reply is an error or is lost. Sending it again then meets its own result.
import { randomBytes } from 'node:crypto';
import { writableContentOf } from '../../model/kubernetes/objects.ts';
import { sameJson } from '../../model/values/digest.ts';
import { apiStatusOf, failureReply, jsonOf, jsonReply, type Reply } from './faults.ts';

export interface ApiRequest {
  readonly method: string;
  /** The path includes the query. */
  readonly path: string;
  readonly headers: NodeJS.Dict<string | string[]>;
  readonly body?: Buffer;
  /** A 429 is a valid answer to this request, as it is to an eviction, and is not retried. */
  readonly expects429?: boolean;
}

export const withoutQuery = (path: string): string => path.split('?')[0] ?? '';

const isJson = ({ headers }: ApiRequest): boolean => headers['content-type'] === 'application/json';

/** Chooses the name that `generateName` leaves to the server, so that a repeated POST cannot create a second object. */
export function withFixedName(request: ApiRequest): ApiRequest {
  if (request.method !== 'POST' || !isJson(request) || !request.body?.includes('"generateName"')) return request;
  const object = JSON.parse(request.body.toString());
  const { name, generateName } = Object(object.metadata);
  if (name || !generateName) return request;
  object.metadata.name = `${generateName.slice(0, 58)}${randomBytes(3).toString('hex').slice(0, 5)}`;
  return { ...request, body: Buffer.from(JSON.stringify(object)) };
}

export interface RepeatedWrite {
  readonly request: ApiRequest;
  /** The time since the first attempt was sent. */
  readonly elapsedMs: number;
  get(path: string): Promise<Reply>;
}

/**
 * Returns the reply that the first attempt would have had, if `reply` only shows that an earlier attempt took effect.
 */
export async function replyToRepeatedWrite(reply: Reply, write: RepeatedWrite): Promise<Reply> {
  const { method, path, headers } = write.request;
  if (method === 'DELETE' && reply.status === 404)
    return jsonReply(200, { apiVersion: 'v1', kind: 'Status', status: 'Success' });
  // The server carries out a JSON patch before it compares versions, so it calls a repeated one invalid.
  if (reply.status === 422 && headers['content-type'] === 'application/json-patch+json')
    return failureReply(409, 'Conflict', apiStatusOf(reply).message ?? 'the object has been modified');
  if (reply.status !== 409) return reply;
  const { reason, details } = apiStatusOf(reply);
  if (method === 'POST' && reason === 'AlreadyExists' && details?.name) {
    const live = await write.get(`${withoutQuery(path)}/${encodeURIComponent(details.name)}`);
    return live.status === 200 && wasCreatedBy(write, live) ? { ...live, status: 201 } : reply;
  }
  if (method !== 'PUT' || !isJson(write.request)) return reply;
  const live = await write.get(withoutQuery(path));
  const sent = JSON.parse(String(write.request.body));
  return live.status === 200 && sameJson(writableContentOf(jsonOf(live)), writableContentOf(sent)) ? live : reply;
}

/** Both `Date` and `creationTimestamp` are rounded down to a second. */
const clockGrainMs = 2000;

/** The object must be no older than the first attempt, by the server's clock. A release record must also be the one sent. */
function wasCreatedBy({ request: { body }, elapsedMs }: RepeatedWrite, reply: Reply): boolean {
  const { type, metadata, data } = jsonOf<{
    type?: string;
    metadata: { creationTimestamp?: string };
    data?: { release?: string };
  }>(reply);
  const ageMs = (Date.parse(String(reply.headers.date)) || Date.now()) - Date.parse(metadata.creationTimestamp ?? '');
  if (!(ageMs <= elapsedMs + clockGrainMs)) return false;
  // Creating a release record is helm's lock, which another helm may have taken. The body is JSON or protobuf.
  const record = type === 'helm.sh/release.v1' ? data?.release : undefined;
  return !record || Boolean(body?.includes(record) || body?.includes(Buffer.from(record, 'base64')));
}
