import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { decryptWithOwnKeys, decryptWithSecret } from '../../../src/sources/sops/sops.ts';
import { CannotDecrypt } from '../../../src/sources/source.ts';
import { parseAllYaml, toYaml } from '../../../src/yaml/index.ts';
import { workspace } from '../../support/cli/workspace.ts';
import { ageKey, gpgKey } from '../../support/inputs/sops.ts';
import { webServer } from '../../support/servers/web-server.ts';

const plain = 'password: hunter2\nuser_unencrypted: admin\n';
const [key, other] = await Promise.all([ageKey(), ageKey()]);
const withSecret = (data, env = key.env) => decryptWithSecret({ name: 'keys', data }, { env });

describe.each([
  ["the user's own keys", async ({ env }) => decryptWithOwnKeys({ env })],
  ['the keys of a Secret', ({ identity }) => withSecret({ 'a.agekey': `# created: today\r\n${identity}\r\n` })],
])('with %s', (_, decrypterFor) => {
  test('a file is decrypted', async () => {
    expect(String(await (await decrypterFor(key))(await key.encrypt(plain), 'yaml'))).toBe(plain);
  });

  test('a file for another key cannot be decrypted', async () => {
    await expect((await decrypterFor(other))(await key.encrypt(plain), 'yaml')).rejects.toThrow(CannotDecrypt);
  });

  test('a file whose unencrypted part was edited is damaged', async () => {
    const edited = (await key.encrypt(plain)).replace('admin', 'root');
    const error = await (await decrypterFor(key))(edited, 'yaml').catch((thrown) => thrown);
    expect(error.message).toMatch(/^its MAC does not match/);
    expect(error).not.toBeInstanceOf(CannotDecrypt);
  });
});

test('a missing sops is named', async () => {
  await expect(decryptWithOwnKeys({ env: { PATH: '/missing' } })('', 'yaml')).rejects.toThrow('install sops');
});

test('an OpenPGP key of a Secret decrypts what gpg has encrypted', async () => {
  const { fingerprint, env, gpg } = await gpgKey(workspace().root);
  const args = ['encrypt', `--pgp=${fingerprint}`, '--filename-override=a.yaml'];
  const { stdout } = await execa(key.env.SLUICE_SOPS, args, { env, input: plain });
  const decrypt = await withSecret({ 'a.asc': String(await gpg('--export-secret-keys', '--armor')) });
  expect(String(await decrypt(stdout, 'yaml'))).toBe(plain);
  await expect(withSecret({ 'a.asc': String(await gpg('--export', '--armor')) })).rejects.toThrow(
    'key "a.asc" of Secret keys must be what gpg --export-secret-keys --armor writes',
  );
});

test('with a Secret, sops contacts no key server that a file names', async () => {
  const requests = [];
  const vault = await webServer(({ url }, response) => {
    requests.push(url);
    response.writeHead(403).end();
  });
  const [file] = parseAllYaml(await key.encrypt('password: hunter2\n'));
  const { lastmodified } = file.sops;
  file.sops.hc_vault = [
    { vault_address: vault.url, engine_path: 'a', key_name: 'a', created_at: lastmodified, enc: 'a' },
  ];
  const env = { ...other.env, VAULT_TOKEN: 'token' };
  await expect((await withSecret({ 'a.agekey': other.identity }, env))(toYaml(file), 'yaml')).rejects.toThrow(
    CannotDecrypt,
  );
  expect(requests).toEqual([]);
  // The user's own sops does ask that server, so the check above can fail.
  await expect(decryptWithOwnKeys({ env })(toYaml(file), 'yaml')).rejects.toThrow(CannotDecrypt);
  expect(requests).not.toEqual([]);
});

test.each([
  [{ token: 'x' }, 'Secret keys has no key whose name ends in .agekey or .asc'],
  [{ 'a.agekey': 'AGE-PLUGIN-YUBIKEY-1QQQ' }, /^key "a.agekey" of Secret keys must be what age-keygen writes/],
  [{ 'a.agekey': key.identity.slice(0, -1) }, /^key "a.agekey" of Secret keys must be what age-keygen writes/],
])('a bad Secret is refused (%#)', async (data, message) => {
  await expect(withSecret(data)).rejects.toThrow(message);
});
