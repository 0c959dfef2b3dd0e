listen: [127.0.0.1:1, '[::1]:2']
interval: 1.5s
window: 1m30s
per_vcpu: true
cpus: {quiet: 2-3, excluded: [0, 5]}
