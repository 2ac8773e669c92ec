// Each outage loses one cluster. `begin` handles the write at which it happens, and `cause` matches what Sluice must
// then say.
import { createPrivateKey } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { decodeJwt, decodeProtectedHeader, SignJWT } from 'jose';
import { expect } from 'vitest';
import { passOn } from './proxy.ts';

/** The server takes the write, and is gone before it answers. */
export const goesAway = (proxy) => ({
  cause: /cannot reach .*ECONNREFUSED/,
  async begin({ send }) {
    (await send()).destroy();
    await proxy.stop();
  },
  end: () => proxy.start(),
});

/** The server accepts connections and never answers. Its old connections stay silent even when it is back. */
export const hangs = (proxy) => ({
  cause: /cannot reach .*(no answer|timeout)/i,
  async begin(write) {
    await passOn(write);
    proxy.fallSilent();
  },
  end() {
    proxy.hangs = false;
  },
});

/** Sluice gets a ServiceAccount's tokens. By turns, one in a file expires and one in the kubeconfig is revoked. */
export async function refusesCredentials(fleet, space, name) {
  const kubectl = (args, options) => fleet.kubectl(name, args.split(' '), options);
  const proxy = space.faultProxies[name];
  const issued = [];
  let round = 0;
  const expires = () => round % 2 === 0;
  const give = (token) => {
    issued.push(token);
    proxy.access.user = expires() ? { tokenFile: space.write('token', token) } : { token };
    space.writeKubeconfig();
  };
  const renew = async () => {
    await kubectl(`create secret generic lease-${round}`);
    give((await kubectl(`create token driver --bound-object-kind=Secret --bound-object-name=lease-${round}`)).stdout);
  };
  await kubectl('create serviceaccount driver');
  await kubectl('create clusterrolebinding driver --clusterrole=cluster-admin --serviceaccount=default:driver');
  await renew();

  return {
    cause: /refused the credentials/,
    issued,
    async begin(write) {
      const token = issued.at(-1);
      if (expires()) {
        give(await expired(token, join(dirname(fleet.kubeconfig), 'clusters', name, 'signing.key')));
        return passOn(write);
      }
      const reply = await write.send();
      await kubectl(`delete secret lease-${round}`);
      // The API server remembers a good token for some seconds.
      const isRefused = async () => (await kubectl(`--token=${token} get --raw=/api`, { reject: false })).failed;
      await expect.poll(isRefused, { interval: 1000 }).toBe(true);
      write.answer(reply);
    },
    end() {
      const refused = proxy.calls.filter(({ status, time }) => status === 401 && time > Date.now() - 15_000);
      expect(refused.length, `refused requests in the last 15 s: ${refused.map(({ url }) => url)}`).toBeLessThan(15);
      round++;
      return renew();
    },
  };
}

/** An API server issues no token for under ten minutes, so this expired token is signed with the sandbox's key. */
function expired(token, keyFile) {
  const now = Math.floor(Date.now() / 1000);
  return new SignJWT({ ...decodeJwt(token), iat: now - 3600, nbf: now - 3600, exp: now - 120 })
    .setProtectedHeader(decodeProtectedHeader(token))
    .sign(createPrivateKey(readFileSync(keyFile)));
}
