// With `busy` it retries for ever. With `step` each request is a step of its work.
for (;;) {
  const answer = await fetch(`${process.env.URL}/${process.argv[2]}`);
  await answer.text();
  console.log(answer.ok ? "stored" : "503, retrying");
  if (!answer.ok) await new Promise((resolve) => setTimeout(resolve, 20000));
}
