// The agent dials a WebSocket, and HTTP/2 then runs over it in reverse: Sluice is the client, and the agent the server.
// So the agent can ask Sluice for nothing. Sluice makes the calls below, and opens a CONNECT stream for each connection
// to the cluster's API server.
import { createHash, createPrivateKey, createPublicKey, randomBytes, sign, verify } from 'node:crypto';
import { z } from 'zod';
import { resourceName } from '../model/resources/resource.ts';

export const tunnelPath = '/agent/tunnel';

/**
 * The versions of the protocol that this release speaks, newest first, as WebSocket subprotocols. A release that adds a
 * version keeps the one before. A new field needs no new version, since both ends ignore the fields that they lack.
 */
export const protocols: readonly string[] = ['sluice-agent.v1'];

/** The limit for a WebSocket message and for the body of a call. It bounds the memory that a stranger can take. */
export const maxMessageBytes = 64 * 1024;

export const maxKeys = 5;

const publicKey = z.base64url().length(43);
const label = z.string().regex(/^[\w.+-]{1,253}$/);

const proof = z.object({ cluster: resourceName, publicKey, signature: z.base64url().max(128) });
export type Proof = z.infer<typeof proof>;

const hello = z.object({
  /** The UID of the cluster's kube-system namespace. */
  identity: label,
  process: label,
  hostname: label,
  version: label,
  /** The agent offers its earlier keys too, since Sluice may have been restored from a backup. */
  proofs: z.array(proof).max(maxKeys),
  /** The token enrols the key of the first proof. It is sent only once Sluice has refused the keys. */
  token: z.string().max(256).optional(),
});
export type Hello = z.infer<typeof hello>;

const verdict = z.union([
  z.object({ cluster: z.string() }),
  z.object({ refusal: z.string(), needsToken: z.boolean().optional() }),
]);
export type Verdict = z.infer<typeof verdict>;

/** The calls that Sluice makes, each as a POST of JSON to the path of its name. */
export const calls = {
  identify: { request: z.object({ challenge: z.string() }), response: hello },
  verdict: { request: verdict, response: z.object({}) },
  /** The agent stores a new key before it answers. Every call with the same `id` gets the same key. */
  rotate: { request: z.object({ id: z.string(), challenge: z.string(), publicKey }), response: proof },
};
export type CallName = keyof typeof calls;
export type RequestOf<Name extends CallName> = z.infer<(typeof calls)[Name]['request']>;
export type ResponseOf<Name extends CallName> = z.infer<(typeof calls)[Name]['response']>;

export const newChallenge = (): string => randomBytes(32).toString('base64url');

const statementOf = (cluster: string, challenge: string): Buffer =>
  Buffer.from(JSON.stringify(['sluice-agent', cluster, challenge]));

export const publicKeyOf = (privateKey: string): string =>
  createPublicKey(privateKey).export({ format: 'jwk' }).x ?? '';

export function prove({ cluster, privateKey }: { cluster: string; privateKey: string }, challenge: string): Proof {
  const signature = sign(null, statementOf(cluster, challenge), createPrivateKey(privateKey)).toString('base64url');
  return { cluster, publicKey: publicKeyOf(privateKey), signature };
}

export function isValidProof({ cluster, publicKey: x, signature }: Proof, challenge: string): boolean {
  const key = createPublicKey({ format: 'jwk', key: { kty: 'OKP', crv: 'Ed25519', x } });
  return verify(null, statementOf(cluster, challenge), key, Buffer.from(signature, 'base64url'));
}

export const newToken = (cluster: string): string => `sluice-agent_${cluster}_${randomBytes(32).toString('hex')}`;

/** Returns the Cluster that an enrolment token is for, or undefined if the text is no such token. */
export const clusterOfToken = (text: string): string | undefined =>
  /^sluice-agent_([a-z0-9.-]{1,53})_[0-9a-f]{64}$/.exec(text)?.[1];

/** A fast hash is enough, since a token has 256 random bits. */
export const hashOfToken = (token: string): string => createHash('sha256').update(token).digest('hex');
