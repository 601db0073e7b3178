import { expect, test } from "vitest";
import { addressProblem } from "../../../../src/core/policy/network/address.ts";

const own = { ownPorts: [7420], ownAddresses: ["93.184.216.1", "fe80::1%eth0"] };
const problems = (address: string, port = 443) =>
  [true, false].map((exactHost) => addressProblem(address, port, { ...own, exactHost }));

test.each(
  `169.254.169.254 ::ffff:169.254.169.254 ::ffff:a9fe:a9fe ::a9fe:a9fe 64:ff9b::a9fe:a9fe 2002:a9fe:a9fe:: fe80::1%eth0
   fd00:ec2::254 fd00:ec2::23 100.100.100.200 168.63.129.16 0.0.0.0 0.1.2.3 :: 224.0.0.1 255.255.255.255`.split(
    /\s+/,
  ),
)("no rule opens %s", (address) => {
  expect(problems(address)).toEqual(Array(2).fill(expect.stringContaining("no rule can open")));
});

test.each(
  `127.0.0.1 ::1 10.0.0.1 172.16.0.1 192.168.0.1 100.64.0.1 198.18.0.1 fc00::1 fec0::1 ::5 ::ffff:10.0.0.1
   64:ff9b::a00:1 64:ff9b:1:a00:0:100:808:808 2002:a00:1:: 2001::1 93.184.216.1`.split(/\s+/),
)("only an exact host opens %s", (address) => {
  expect(problems(address)).toEqual([undefined, expect.stringContaining("names the host exactly")]);
});

test.each(["93.184.216.34", "2606:2800:220:1::1", "64:ff9b::5db8:d822"])(
  "any rule opens %s, on any port",
  (address) => {
    expect(problems(address, 7420)).toEqual([undefined, undefined]);
  },
);

test.each(["127.0.0.1", "127.9.9.9", "::1", "::ffff:127.0.0.1", "93.184.216.1"])(
  "Bulkhead's own port is closed on %s",
  (address) => {
    expect(problems(address, 7420)).toEqual(Array(2).fill(expect.stringContaining("own ports")));
  },
);
