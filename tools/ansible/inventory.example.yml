# An example inventory for campaign.yml, with a group for each way to reach a server.
all:
  vars:
    ucodebench_boots: 10
    ucodebench_budget: 100ms
  children:
    ipmi:
      vars:
        bmc_user: admin
        bmc_cipher: 17
        ucodebench_boot_device: pxe
        ucodebench_uefi: true
      hosts:
        rack1-node1:
          bmc_host: rack1-node1-bmc.example.com
        rack1-node2:
          bmc_host: rack1-node2-bmc.example.com
          bmc_user: operator
          bmc_privilege: operator
    redfish:
      vars:
        bmc_host: https://{{ inventory_hostname }}-bmc.example.com
        bmc_user: admin
        bmc_ca_file: /etc/ssl/bmc-ca.pem
        ucodebench_media: http://files.example.com/ucodebench.iso
        ucodebench_console_command: ssh -tt admin@{{ inventory_hostname }}-bmc.example.com vsp
      hosts:
        rack2-node1:
        rack2-node2:
    commands:
      hosts:
        desk:
          ucodebench_power_command: /usr/local/bin/pdu 4
          ucodebench_console_command: socat - /dev/ttyUSB0,b115200,rawer
