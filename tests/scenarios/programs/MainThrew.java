/** main throws, and an executor's thread keeps the JVM alive. */
public class MainThrew {
    public static void main(String[] arguments) {
        java.util.concurrent.Executors.newFixedThreadPool(1).submit(() -> {});
        throw new IllegalStateException("no such sample");
    }
}
