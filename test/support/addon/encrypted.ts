import { toYaml } from '../../../src/yaml/index.ts';
import { secret } from './addon.ts';

/** Gives an `addonWorkspace` an encrypted values file and manifests with `password`, and an encrypted Secret. */
export async function writeEncrypted(app, key, password) {
  const encryptData = (...objects) =>
    key.encrypt(objects.map(toYaml).join('---\n'), 'yaml', '--encrypted-regex=^(data|stringData)$');
  const delivered = { ...secret('db', { password }), metadata: { name: 'db', namespace: app.namespace } };
  app.write('values.enc.yaml', await key.encrypt(toYaml({ shown: { password } })));
  app.write('objects.enc.yaml', await encryptData(delivered, app.configMap('db', { password })));
  app.write('fleet/login.enc.yaml', await encryptData(secret('login', { token: 'hunter-login' })));
  const valuesFrom = [{ secretRef: { name: 'login', key: 'token' }, targetPath: 'shown.token' }];
  app.writeAddon({ valuesFiles: ['../values.enc.yaml'], valuesFrom }, { manifests: [{ path: '../objects.enc.yaml' }] });
}

/** Returns what a cluster has of those: the password in the values, the Secret and the ConfigMap, and then the token. */
export async function deliveredBy(app, context) {
  const { password, token } = await app.shown(context);
  const [inSecret, inConfigMap] = (await app.get(context, 'secret/db', 'configmap/db')).items;
  return [password, atob(inSecret.data.password), inConfigMap.data.password, token];
}
