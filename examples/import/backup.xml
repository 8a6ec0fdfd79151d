<root BTCPP_format="4">
  <BehaviorTree ID="Back up the notes">
    <Sequence>
      <Pack/>
      <Fallback name="Store it">
        <RetryUntilSuccessful num_attempts="3">
          <Upload/>
        </RetryUntilSuccessful>
        <CopyToDisk/>
      </Fallback>
    </Sequence>
  </BehaviorTree>
</root>
