/** Finishes its work, but never shuts its executor down. */
public class LeftoverThread {
    public static void main(String[] arguments) throws Exception {
        java.util.concurrent.Executors.newFixedThreadPool(2).submit(() -> 1).get();
        System.out.println("Tool finished. Elapsed time: 0.01 minutes.");
    }
}
