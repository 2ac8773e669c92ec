import { expect, test } from 'vitest';
import { SecretManifests } from '../../../../src/changes/addon/driver/secret-manifests.ts';

test.each(['', '\n---\n', '# nothing'])('a Secret whose key is %j prunes nothing', async (text) => {
  const manifests = new SecretManifests({ get: async () => ({ version: '1', data: { objects: text } }) });
  const content = { releases: [], secretManifests: [{ name: 'private', key: 'objects' }] };
  await expect(manifests.into(content)).rejects.toThrow('key "objects" of Secret private holds no manifests');
});
