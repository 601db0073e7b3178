import { type Comparison, judge } from "./measure.ts";

const [WIDTH, LABELS, TARGET_AT, ROW, TOP] = [1020, 550, 260, 26, 52];

/** One bar a line: how much it uses of what its target allows. */
export function chart(lines: readonly Comparison[]): string {
  const height = TOP + ROW * lines.length + 12;
  const rows = lines.map((line, index) => {
    const { holds, used, result } = judge(line);
    const [y, length] = [TOP + ROW * index, Math.round(TARGET_AT * Math.min(1.45, Math.max(0.01, used)))];
    return `<text x="${LABELS - 10}" y="${y + 13}" text-anchor="end">${line.work.replaceAll("`", "")}</text>
<rect x="${LABELS}" y="${y}" width="${length}" height="17" rx="2" fill="${holds ? "#2f7d6b" : "#c2410c"}"/>
<text x="${LABELS + Math.max(length, TARGET_AT) + 8}" y="${y + 13}">${result}</text>`;
  });
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${height}" font-family="sans-serif" font-size="13" fill="#1f2937">
<rect width="100%" height="100%" fill="#fff"/>
<text x="16" y="24" font-size="15" font-weight="bold">How much of each target is used. Shorter is better.</text>
<text x="${LABELS + TARGET_AT}" y="${TOP - 12}" text-anchor="middle">target</text>
${rows.join("\n")}
<path d="M${LABELS + TARGET_AT} ${TOP - 6}V${height - 12}" stroke="#1f2937" stroke-dasharray="3 3"/>
</svg>
`;
}
