// Prints the closing line of a CI run from vitest's JSON report. A skipped test counts as failed.
import { readFileSync } from 'node:fs';

const { numTotalTests, numPassedTests } = JSON.parse(readFileSync(process.argv[2], 'utf8'));
console.log(`${numPassedTests} passed, ${numTotalTests - numPassedTests} failed`);
process.exitCode = numPassedTests > 0 && numPassedTests === numTotalTests ? 0 : 1;
