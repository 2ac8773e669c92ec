// Prints the closing line of a CI run from vitest's JSON reports. A skipped test counts as failed, and a report
// that is missing or has no test fails the run.
import { readFileSync } from 'node:fs';

const reports = process.argv.slice(2).map((path) => JSON.parse(readFileSync(path, 'utf8')));
const sumOf = (field) => reports.reduce((sum, report) => sum + report[field], 0);
const [total, passed] = [sumOf('numTotalTests'), sumOf('numPassedTests')];
console.log(`${passed} passed, ${total - passed} failed`);
const everySuiteRan = reports.length > 0 && reports.every(({ numTotalTests }) => numTotalTests > 0);
process.exitCode = everySuiteRan && passed === total ? 0 : 1;
