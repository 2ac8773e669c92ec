// Fails a unit test that starts a process, which also rules out the built command line, helm and the browser.
import childProcess from 'node:child_process';
import { syncBuiltinESMExports } from 'node:module';
import { afterAll, afterEach } from 'vitest';

/** The code under test may swallow the error, so each attempt is also recorded and fails the test afterwards. */
const attempts = [];

for (const name of ['spawn', 'spawnSync', 'exec', 'execSync', 'execFile', 'execFileSync', 'fork']) {
  childProcess[name] = (program) => {
    const error = new Error(`a unit test may not start a process (${program}); move the test to test/integration`);
    attempts.push(error);
    throw error;
  };
}
syncBuiltinESMExports();

function failOnAttempts() {
  const [first] = attempts.splice(0);
  if (first) throw first;
}
afterEach(failOnAttempts);
afterAll(failOnAttempts);
