/** One thread reads a device that gives nothing, as /dev/random could, and main waits for it. */
public class BlockedRead {
    public static void main(String[] arguments) throws Exception {
        new ProcessBuilder("mkfifo", "random").start().waitFor();
        Thread seeder = new Thread(() -> {
            try (java.io.RandomAccessFile device = new java.io.RandomAccessFile("random", "rw")) {
                device.read();
            } catch (java.io.IOException error) {
                throw new RuntimeException(error);
            }
        }, "seeder");
        seeder.start();
        seeder.join();
    }
}
