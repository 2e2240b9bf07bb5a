# yaml-language-server: $schema=../../muster.schema.json
# Worker nodes for a cluster that kubeadm made. docs/kubernetes.md has the steps.
kind: Pool
name: workers
cloud: lab
replicas: 3
server:
  image: kubernetes-node # needs kubeadm, a kubelet and a container runtime
  flavor: medium
  networks: [lab-net]
  userData:
    # Put in your API server's address and its CA's hash, as any kubeadm join command for your cluster has them.
    template: |
      #cloud-config
      hostname: ${muster.name}
      runcmd:
        - kubeadm join api.example:6443 --token ${muster.kubernetes.token} --discovery-token-ca-cert-hash sha256:HASH
  register:
    kubernetes: { kubeconfig: { secret: prod-kubeconfig }, bootstrapToken: true }
policy:
  registerTimeout: 10m
