# Runs a campaign for each inventory entry, then makes one report of them all.
#
#   IPMI_PASSWORD=... ansible-playbook -i inventory.yml --forks 20 campaign.yml
#
# Everything runs on the control node: the servers themselves are not contacted. Run it again to resume.

- name: Run a ucodebench campaign on each server
  hosts: all
  connection: local
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    program: "{{ ucodebench_command | default('ucodebench') }}"
    results: "{{ ucodebench_results | default(lookup('env', 'PWD') ~ '/ucodebench-results') }}"
    flags:
      --bmc: "{{ bmc_host | default('') }}"
      --user: "{{ bmc_user | default('') }}"
      --cipher: "{{ bmc_cipher | default('') }}"
      --privilege: "{{ bmc_privilege | default('') }}"
      --password-file: "{{ bmc_password_file | default('') }}"
      --ca-file: "{{ bmc_ca_file | default('') }}"
      --system: "{{ bmc_system | default('') }}"
      --media: "{{ ucodebench_media | default('') }}"
      --console-command: "{{ ucodebench_console_command | default('') }}"
      --power-command: "{{ ucodebench_power_command | default('') }}"
      --boots: "{{ ucodebench_boots | default('') }}"
      --modes: "{{ [ucodebench_modes | default('')] | flatten | join(',') }}"
      # YAML reads 0x2000043 as a number.
      --from: >-
        {% for start in [ucodebench_from | default([])] | flatten %}{{
           '%#x' % start if start is number else start }} {% endfor %}
      --within: "{{ ucodebench_within | default('') }}"
      --options: "{{ [ucodebench_options | default('')] | flatten | join(' ') }}"
      --timeout: "{{ ucodebench_timeout | default('') }}"
      --boot-device: "{{ ucodebench_boot_device | default('') }}"

  tasks:
    - name: Check that power can be switched
      ansible.builtin.assert:
        that: (flags['--bmc'] ~ flags['--power-command']) | length > 0
        fail_msg: "{{ inventory_hostname }} has no bmc_host or ucodebench_power_command"
        quiet: true

    # Ansible's `environment` would put the password on a command line, so it goes by stdin.
    - name: Run the campaign
      ansible.builtin.command:
        argv: >-
          {{ [program, 'campaign', results ~ '/logs/' ~ inventory_hostname]
             + flags | dictsort | rejectattr(1, 'eq', '') | map('join', '=') | list
             + ['--variant'] | product([ucodebench_variants | default([])] | flatten)
               | map('join', '=') | list
             + (['--password-file=/dev/stdin'] if bmc_password is defined else [])
             + (['--insecure'] if bmc_insecure | default(false) | bool else [])
             + (['--uefi'] if ucodebench_uefi | default(false) | bool else [])
             + ucodebench_extra_arguments | default([]) }}
        stdin: "{{ bmc_password | default(omit) }}"
      no_log: "{{ bmc_password is defined }}"
      register: campaign
      failed_when: false

    - name: Make one report
      ansible.builtin.command:
        argv: >-
          {{ [program, 'report', results ~ '/logs', '--output', results ~ '/report.html']
             + (['--budget', ucodebench_budget] if ucodebench_budget is defined else []) }}
      run_once: true
      register: report
      failed_when: false

    - name: Show the verdict
      ansible.builtin.debug:
        msg: "{{ report.stderr_lines | default(report.msg) }}"
      run_once: true

    - name: Fail where the campaign or the report did
      ansible.builtin.fail:
        msg: "{{ (campaign if campaign.rc else report).stderr_lines | default(campaign.msg) }}"
      when: campaign.rc != 0 or report.rc != 0
