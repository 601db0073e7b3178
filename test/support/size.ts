/** A load: small in `npm test`, and full in `npm run bench:load`, which runs each test file that imports this. */
export const sized = (small: number, full: number) => (process.env.TEST_SIZE === "full" ? full : small);
