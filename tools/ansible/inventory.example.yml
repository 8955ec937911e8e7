# An example inventory for campaign.yml.
all:
  vars:
    bmc_user: admin
    bmc_cipher: 17
    ucodebench_boots: 10
    ucodebench_boot_device: pxe
    ucodebench_uefi: true
    ucodebench_budget: 100ms
  hosts:
    rack1-node1:
      bmc_host: rack1-node1-bmc.example.com
    rack1-node2:
      bmc_host: rack1-node2-bmc.example.com
      bmc_user: operator
      bmc_privilege: operator
