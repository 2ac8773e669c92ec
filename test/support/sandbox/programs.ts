import { findOrInstall } from '../../../src/sandbox/programs/install.ts';
import { helm, kubectl } from '../../../src/sandbox/programs/packages.ts';

export const installOptions = {
  env: process.env,
  signal: new AbortController().signal,
  onProgress: (step, detail) => detail ?? console.log(step),
};

export const clientPrograms = async () => ({
  helm3: (await findOrInstall(helm, '3.19.0', installOptions)).helm,
  helm4: (await findOrInstall(helm, '4', installOptions)).helm,
  kubectl: (await findOrInstall(kubectl, '1.34', installOptions)).kubectl,
});

/** Provides only the client programs, for a project whose tests start every cluster themselves. */
export default async function setup(project) {
  project.provide('sandbox', await clientPrograms());
}
