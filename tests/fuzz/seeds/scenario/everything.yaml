cores: [{midr: 16, cpus: 2, scale: {8: 0.5}, lacks: 3}, {pmu: no}]
offline: [1]
idle_rates: {cycles:h: 1e9}
domains:
  - {name: a, vcpus: 2, duty: 0.5, period: 1ms, rates: {8: 1e9}, phases: [{for: 1ms, rates: {3: 5}}]}
  - {name_hex: ff, domid: 0, cpu: 2, lifetime: 2ms, uuid: 00000000-0000-0000-0000-000000000001}
faults: [{call: list, error: EIO, nth: 2, until: 1s}]
timeline:
  - {at: 1ms, every: 1ms, until: 4ms, create: {name: b, copies: 2}}
  - {at: 2ms, domain: a, state: paused, rates: {8: 1}}
  - {at: 3ms, reboot: a}
  - {at: 4ms, destroy: b-1}
  - {at: 4ms, status: guest_owns_pmu}
  - {at: 4ms, takeover: true}
