/** Two threads deadlock, while the JVM's own threads keep waking and keep changing its hsperfdata file. */
public class JvmDeadlock {
    static final java.util.concurrent.Phaser bothHoldOne = new java.util.concurrent.Phaser(2);

    static void take(Object first, Object second) {
        synchronized (first) {
            bothHoldOne.arriveAndAwaitAdvance();
            synchronized (second) {}
        }
    }

    public static void main(String[] arguments) {
        Object a = new Object(), b = new Object();
        new Thread(() -> take(a, b)).start();
        take(b, a);
    }
}
