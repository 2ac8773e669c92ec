import { rm, writeFile } from 'node:fs/promises';
import type { Runtime } from '../../operations/runtime/runtime.ts';
import { createToken, holderOfToken, listTokens, tokenPrefix } from '../../operations/tokens/tokens.ts';
import type { Authenticator } from './authenticator.ts';

export const generatedTokens = (runtime: Runtime): Authenticator => ({
  recognizes: (token) => token.startsWith(tokenPrefix),
  identify: (token) => holderOfToken(runtime, token),
});

/**
 * If there is no token at all, writes an operator's token to a file that only this user can read. Returns whether it
 * did.
 */
export async function writeFirstToken(runtime: Runtime, path: string): Promise<boolean> {
  if ((await listTokens(runtime)).length > 0) return false;
  const { token } = await createToken(runtime, { name: 'first', role: 'operator' });
  // An existing file would keep its mode, so it is removed first.
  await rm(path, { force: true });
  await writeFile(path, `${token}\n`, { mode: 0o600, flag: 'wx' });
  return true;
}
