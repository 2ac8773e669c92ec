import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { type handleUnaryCall, Server, ServerCredentials, status } from '@grpc/grpc-js';
import protobuf from 'protobufjs';
import type { PrivateKeys } from './keys.ts';

/** The part of sops's key service protocol that decrypts with age and OpenPGP. Other kinds of key read as neither. */
const { root } = protobuf.parse(`
  syntax = "proto3";
  message Unread {}
  message Key { Unread pgp = 2; Unread age = 6; }
  message DecryptRequest { Key key = 1; bytes ciphertext = 2; }
  message DecryptResponse { bytes plaintext = 1; }
`);

interface DecryptRequest {
  readonly key?: { readonly pgp?: object; readonly age?: object };
  readonly ciphertext?: Buffer;
}

interface DecryptResponse {
  readonly plaintext?: Uint8Array;
}

function codecOf<Message extends object>(name: string) {
  const type = root.lookupType(name);
  return {
    serialize: (message: Message) => Buffer.from(type.encode(message).finish()),
    deserialize: (bytes: Buffer) => type.toObject(type.decode(bytes)) as Message,
  };
}

async function dataKeyFor({ key, ciphertext = Buffer.of() }: DecryptRequest, keys: PrivateKeys): Promise<Uint8Array> {
  if (key?.age) return keys.age(ciphertext.toString());
  if (key?.pgp) return keys.pgp(ciphertext.toString());
  throw new Error('only age and OpenPGP keys are used');
}

/** Serves `keys` on a socket that only this user can open, while `use` runs. `address` is for `sops --keyservice`. */
export async function withKeyService<Result>(
  keys: PrivateKeys,
  use: (address: string) => Promise<Result>,
): Promise<Result> {
  const decrypt: handleUnaryCall<DecryptRequest, DecryptResponse> = ({ request }, reply) =>
    dataKeyFor(request, keys).then(
      (plaintext) => reply(null, { plaintext }),
      () => reply({ code: status.NOT_FOUND, details: 'no key fits' }),
    );
  const server = new Server();
  const { serialize } = codecOf<DecryptResponse>('DecryptResponse');
  const { deserialize } = codecOf<DecryptRequest>('DecryptRequest');
  server.register('/KeyService/Decrypt', decrypt, serialize, deserialize, 'unary');
  const folder = await mkdtemp(join(tmpdir(), 'sluice-sops-'));
  try {
    const address = `unix://${join(folder, 'keys')}`;
    await promisify(server.bindAsync).call(server, address, ServerCredentials.createInsecure());
    return await use(address);
  } finally {
    server.forceShutdown();
    await rm(folder, { recursive: true, force: true });
  }
}
