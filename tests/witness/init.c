/* The only process of the witness's Linux: asks for argv[1] late loads, and resets, which ends
 * QEMU. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    /* Anywhere else this would load microcode into a real machine, and reset it. */
    if (getpid() != 1 || argc != 2 || mount("sysfs", "/sys", "sysfs", 0, NULL))
        return EXIT_FAILURE;
    int reload = open("/sys/devices/system/cpu/microcode/reload", O_WRONLY);
    for (long left = strtol(argv[1], NULL, 10); left > 0; left--) {
        sleep(1); /* until every other CPU is idle */
        /* The load fails where QEMU drops the write, so the host judges by Linux's log. */
        (void)!write(reload, "1", 1);
    }
    return reboot(RB_AUTOBOOT);
}
