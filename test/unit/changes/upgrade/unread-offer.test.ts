import { expect, test } from 'vitest';
import { borrowPinnedVersions, pinVersions } from '../../../../src/changes/upgrade/decide/versions.ts';
import { UpgradeDriver } from '../../../../src/changes/upgrade/driver/driver.ts';
import { runLivePreflight } from '../../../../src/changes/upgrade/driver/preflight.ts';
import { startCloud } from '../../../support/clouds/index.ts';

const { signal } = new AbortController();
const offerOf = (versions, images = {}) => ({ versions, images });

test('a cluster whose offer cannot be read holds no revision back, and gets only what the others got', async () => {
  const cloud = await startCloud('aks');
  const connections = { of: () => Promise.reject(new Error('no API server')) };
  const driver = new UpgradeDriver({ env: cloud.env, connections });
  const [shop, lab] = ['shop', 'lab'].map((name) => ({ name, provider: { aks: { ...cloud.spec.aks, name } } }));
  cloud.forbidden = /\/lab/;
  await expect(driver.resolve({ version: '1.34' }, signal, [lab])).rejects.toThrow('lacks a permission');
  const { content, summary } = await driver.resolve({ version: '1.34' }, signal, [shop, lab]);
  expect([summary, await driver.preflight(content)]).toMatchObject([
    '1.34.3',
    [{ severity: 'Warning', code: 'OfferUnread', message: expect.stringContaining('retail/lab') }],
  ]);

  const inventory = { controlPlane: { version: '1.34.3' } };
  const atItsTurn = (versions) => {
    const provider = { location: content.unread[0], offer: async () => offerOf(versions) };
    return runLivePreflight(content, { provider, inventory }, signal);
  };
  expect(await atItsTurn(['1.34.3', '1.34.4'])).toMatchObject({ pinned: { version: '1.34.3' }, findings: [] });
  expect(await atItsTurn(['1.34.4'])).toMatchObject({
    pinned: { version: undefined },
    findings: [{ severity: 'Blocker', code: 'VersionNotOffered', message: expect.stringMatching(/1.34.3.*1.34.4/) }],
  });
});

test.for([
  [{ channel: 'Stable' }, ['1.33.4', '1.34.3', '1.35.0'], { version: '1.33.4' }],
  [{ channel: 'Patch' }, ['1.33.5', '1.34.3', '1.34.4'], { steps: ['1.34.3'] }],
  [{ version: '1.34' }, ['1.34', '1.34.3-gke.1'], { version: undefined }],
  [{ version: '1.34.3' }, [], { version: '1.34.3' }],
])('for %j, a location that offers %j borrows %j', ([requested, versions, borrowed]) => {
  expect(
    borrowPinnedVersions(requested, [pinVersions(requested, offerOf(['1.33.4', '1.34.3']))], offerOf(versions)),
  ).toMatchObject(borrowed);
});

test('an image is borrowed only while it is the one on offer', () => {
  const requested = { channel: 'NodeImage' };
  const elsewhere = pinVersions(requested, offerOf([], { ubuntu: 'u1', windows: 'w1' }));
  expect(
    borrowPinnedVersions(requested, [elsewhere], offerOf([], { ubuntu: 'u1', windows: 'w2', other: 'o1' })).images,
  ).toEqual({
    ubuntu: 'u1',
  });
});
